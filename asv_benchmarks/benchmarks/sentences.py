"""Embeddings of real sentences: 20,000 different ones from the docstrings of NumPy, SciPy, pandas and scikit-learn.

`python -m asv_benchmarks.benchmarks.sentences` writes them to the folder GRIDCLUST_DATA, in a few minutes. That needs
onnxruntime, tokenizers 0.22 and huggingface_hub, and downloads all-MiniLM-L6-v2.
"""

import ast
import os
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from .workloads import NoData

FILE = "sentence_embeddings.npy"
MODEL = "Xenova/all-MiniLM-L6-v2"
PADDING = 0  # its token
PROSE = re.compile(r"[A-Z][a-z]*( [\w,'`()-]+){4,17}\.")  # a sentence of 5 to 18 words


def sentence_embeddings():
    path = Path(os.environ.get("GRIDCLUST_DATA", ""), FILE)
    if not path.exists():
        raise NoData(f"no {FILE} in GRIDCLUST_DATA; python -m {__name__} makes it")
    return np.load(path)


def find_sentences():
    sentences = set()
    for package in ("numpy", "scipy", "pandas", "sklearn"):
        for path in Path(find_spec(package).origin).parent.rglob("*.py"):
            if "tests" in path.parts:
                continue
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                    sentences.update(
                        match[0] for match in PROSE.finditer(" ".join((ast.get_docstring(node) or "").split()))
                    )
    return sorted(sentences)


def embed(sentences, batch=64):
    """The mean of each sentence's token vectors, at length 1, as sentence-transformers gives it."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)
    tokens = [[token for token in tokenizer.encode(sentence).ids if token != PADDING] for sentence in sentences]
    lengths, vectors = np.array(list(map(len, tokens))), np.empty((len(sentences), 384), np.float32)
    for length in np.unique(lengths):  # so that no batch needs padding
        same = np.flatnonzero(lengths == length)
        for rows in np.array_split(same, -(-len(same) // batch)):
            ids = np.array([tokens[row] for row in rows], np.int64)
            inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors[rows] = model.run(None, inputs)[0].mean(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


if __name__ == "__main__":
    target, found = Path(os.environ["GRIDCLUST_DATA"], FILE), find_sentences()
    print(f"embedding 20,000 of {len(found):,} sentences", flush=True)
    np.save(target, embed([found[i] for i in np.random.default_rng(0).choice(len(found), 20_000, replace=False)]))
