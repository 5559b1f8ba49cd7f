site_name: qdesk
site_description: Reinforcement learning for selling a block of shares and hedging a derivative
use_directory_urls: false  # so that the site opens from a folder, with no server
strict: true

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another site

extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight: { noclasses: true, pygments_style: friendly, pygments_lang_class: true }
  - pymdownx.superfences

hooks: [scripts/docs_site.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.site_cache]  # the hook lays the packages out there, under their namespace
          options:
            extensions: [scripts/docs_api.py]
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }  # `a, b:` describes two
            docstring_section_style: list
            filters: ["!^_", "!^model_"]
            line_length: 120
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            heading_level: 3

nav:
  - index.md
  - concepts.md
  - Tutorials:
      - tutorials/selling.md
      - tutorials/order-book.md
      - tutorials/hedging.md
      - tutorials/own-agent.md
      - tutorials/updates.md
  - Selling:
      - liquidation.md
      - any-order.md
      - order-book.md
      - order-book-data.md
  - Hedging:
      - hedging.md
      - any-contract.md
      - instruments.md
      - option-prices.md
  - Envs and agents:
      - environments.md
      - markets.md
      - agents.md
      - pathwise.md
      - baselines.md
      - other-libraries.md
  - Data:
      - reading.md
      - data.md
      - features.md
      - signals.md
      - news.md
      - history.md
      - many-stocks.md
  - Experiments:
      - runs.md
      - evaluation.md
      - reports.md
      - compare.md
      - bench.md
      - sweeps.md
      - regression-tests.md
  - Results:
      - results.md
      - results/presets.md
      - results/suite.md
      - results/pathwise.md
      - results/orders.md
      - results/hedging.md
      - "Results: many stocks": results/stocks.md
      - "Results: signals": results/signals.md
      - results/order-book.md
      - results/intervals.md
      - results/speed.md
  - API reference:
      - api/envs.md
      - api/markets.md
      - api/agents.md
      - api/experiments.md
      - api/data.md
  - Developing:
      - extending.md
      - architecture.md
      - changelog.md
