"""Writes the files in models/nn/pretrained/testdata, with torch.save. Run it in that folder."""

from collections import OrderedDict

import torch


class Code:
    """Unpickling this calls a function."""

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return print, ("this ran",)


table = torch.arange(6.0).reshape(2, 3)
state = OrderedDict(
    table=table,
    tied=table,
    turned=table.t(),
    part=table[1, 1:],
    parameter=torch.nn.Parameter(torch.ones(2)),
    half=torch.ones(1, dtype=torch.float16),
    positions=torch.arange(3).expand(1, -1),
    scalar=torch.tensor(7.0),
)
state._metadata = OrderedDict({"": {"version": 1}})  # type: ignore[attr-defined]
torch.save(state, "archive.bin")
torch.save(state, "sequence.bin", _use_new_zipfile_serialization=False)
torch.save({"table": Code()}, "code.bin")
