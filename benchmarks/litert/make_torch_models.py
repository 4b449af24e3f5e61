"""Exports trained PyTorch models as float and with int8 weights: make_torch_models.py FOLDER

It runs in a venv of its own, with the packages that models.py pins for it, and downloads the
weights. Models that the folder already holds are kept.
"""

import sys
from pathlib import Path

import litert_torch
import torch
from ai_edge_quantizer import quantizer, recipe
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForImageClassification


class Exported(torch.nn.Module):
    """Takes its inputs by position, and returns only the first output."""

    def __init__(self, model: torch.nn.Module, **samples: torch.Tensor) -> None:
        super().__init__()
        self.model, self.samples = model, samples

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.model(**dict(zip(self.samples, inputs, strict=True)))[0]


def on_tokens(model: torch.nn.Module, count: int) -> Exported:
    tokens = torch.randint(1000, 2000, (1, count), dtype=torch.int32)
    return Exported(model, input_ids=tokens, attention_mask=torch.ones_like(tokens))


def minilm() -> Exported:
    return on_tokens(AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2"), 16)


def distilgpt2() -> Exported:
    model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", use_cache=False)
    return on_tokens(model, 8)


def resnet50() -> Exported:
    model = AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    return Exported(model, pixel_values=torch.rand(1, 3, 96, 96))


def whisper() -> Exported:
    model = AutoModel.from_pretrained("openai/whisper-tiny").encoder
    return Exported(model, input_features=torch.rand(1, 80, 3000))


def main(folder: Path) -> None:
    for network in (minilm, distilgpt2, resnet50, whisper):
        plain, dynamic = (folder / f"{network.__name__}-{it}.tflite" for it in ("float", "dynamic"))
        if not dynamic.exists():
            model = network().eval()
            litert_torch.convert(model, tuple(model.samples.values())).export(str(plain))
            job = quantizer.Quantizer(str(plain), recipe.dynamic_wi8_afp32())
            job.quantize().export_model(str(dynamic))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
