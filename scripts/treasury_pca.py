"""PCA of seven Treasury rates, monthly from 2012 to 2021: three components explain nearly everything.

    python scripts/treasury_pca.py FRB_H15.csv

The file is the Federal Reserve's H.15 download of daily constant-maturity yields.
"""

import argparse

from qdesk.preprocessing import read_table
from qdesk.unsupervised import YieldCurve

MATURITIES = {"M01": "1M", "M03": "3M", "M06": "6M", "Y01": "1Y", "Y05": "5Y", "Y10": "10Y", "Y20": "20Y"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file")
daily = read_table(parser.parse_args().file).loc["2012":"2021"]
daily = daily[[f"RIFLGFC{code}_N.B" for code in MATURITIES]].set_axis(list(MATURITIES.values()), axis=1)

curve = YieldCurve().fit(daily.resample("MS").mean())
print(curve.loadings_.round(3))
for factor, share in zip(curve.loadings_.columns, curve.explained_variance_ratio_, strict=True):
    print(f"{factor} explains {share:.2%}")
