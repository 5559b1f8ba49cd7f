"""A few numbers for the meaning of each text, from a pretrained sentence encoder: the extra `embeddings`."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import model_validator
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from ..storage.arrays import Matrix, Vector
from ..storage.envelope import Document, Format, Record
from .text import as_texts

Encoder = Callable[[Sequence[str]], np.ndarray]
"""From texts to vectors of unit length, `(texts, dimensions)`."""

MOST_TOKENS = 128
BATCH = 64
PROBE = "Shares rose after the company raised its forecast."
SAME_VECTOR = 0.01
"""Rounding moves the probe's vector by less than this, and another model by far more."""


def load_encoder(model: str) -> Encoder:
    """The mean of a transformer's last layer over each text's tokens.

    Args:
        model: a name on the Hugging Face hub, or a folder. Neither its own code nor a pickle is ever run.
    """
    try:
        import torch
        from safetensors import SafetensorError  # pyright: ignore[reportMissingImports]
        from transformers import AutoModel, AutoTokenizer  # pyright: ignore[reportMissingImports]
    except ImportError:
        raise ValueError("embeddings need their extra: pip install '.[embeddings]'") from None
    try:
        # A model's config could otherwise name an attention kernel to fetch and run.
        network = AutoModel.from_pretrained(
            model, trust_remote_code=False, use_safetensors=True, attn_implementation="eager"
        )
        tokenizer = AutoTokenizer.from_pretrained(model, trust_remote_code=False)
    except (OSError, ValueError, SafetensorError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(
            f"cannot load {model!r}, which must be a hub model or a folder, with safetensors weights and no "
            f"code of its own: {reason}"
        ) from None

    def encode(texts: Sequence[str]) -> np.ndarray:
        tokens = tokenizer(texts, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt")
        with torch.inference_mode():
            states = network(**tokens).last_hidden_state.double()
            sums = (states * tokens["attention_mask"][..., None]).sum(1)
            return torch.nn.functional.normalize(sums).numpy()

    return encode


class _Saved(Record):
    model: str
    probe: Vector  # (dimensions,)
    components: Matrix  # (count, dimensions)

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        if self.components.shape[1] != len(self.probe):
            raise ValueError("its components do not match its vectors")
        return self


_FORMAT = Format("qdesk.Embeddings", _Saved)


class Embeddings:
    """The first `count` principal components of the vectors that `model` gives. See `load_encoder`."""

    def __init__(self, model: str = "sentence-transformers/all-MiniLM-L6-v2", count: int = 5) -> None:
        self.model = model
        self.count = count
        self._known: dict[str, np.ndarray] = {}

    def fit(self, texts: Iterable[str]) -> Self:
        """Find the directions in which some texts differ most."""
        column = as_texts(texts)
        if column.nunique() <= self.count:
            raise ValueError(f"{self.count} components need more different texts than {column.nunique()}")
        self.probe_ = self._vectors([PROBE])[0]
        vectors = self._vectors(column.tolist())
        with threadpool_limits(1):  # threads change the last bits
            pca = PCA(self.count, svd_solver="covariance_eigh").fit(vectors)
        self.components_ = np.asarray(pca.components_)
        return self

    def transform(self, texts: Iterable[str]) -> np.ndarray:
        """Each text along each component, `(texts, count)`."""
        probe = self._vectors([PROBE])[0]
        if probe.shape != self.probe_.shape or np.linalg.norm(probe - self.probe_) > SAME_VECTOR:
            raise ValueError(f"{self.model} is no longer the model that the embeddings were fitted with")
        return self._vectors(as_texts(texts).tolist()) @ self.components_.T

    def to_dict(self) -> Document:
        """The model's name and the components, as JSON values. The model's weights are not among them."""
        return _FORMAT.seal(_Saved(model=self.model, probe=self.probe_, components=self.components_))

    @classmethod
    def from_dict(cls, saved: Document) -> Self:
        """What `to_dict` described. The model loads only once there are texts to transform."""
        record = _FORMAT.unseal(saved)
        embeddings = cls(record.model, len(record.components))
        embeddings.probe_ = record.probe
        embeddings.components_ = record.components
        return embeddings

    @cached_property
    def _encode(self) -> Encoder:
        return load_encoder(self.model)

    def _vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Each text is encoded only once, since that is slow."""
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        for start in range(0, len(new), BATCH):
            batch = new[start : start + BATCH]
            self._known.update(zip(batch, self._encode(batch), strict=True))
        return np.array([self._known[text] for text in texts])
