"""The case files of the ops-tune workbench."""

import json

import pytest

from npu_tui.collect.case_files import read_cases
from npu_tui.model.errors import InputError
from npu_tui.model.recipe import Recipe

TENSOR = {"name": "x", "type": "tensor", "dtype": "bfloat16", "shape": [8448.0, 4096]}
LINE = json.dumps({"inputs": [TENSOR]})


def cases_of(tmp_path, text, name="cases.csv"):
    (tmp_path / name).write_bytes(text.encode())
    command = ("./app", "{shape}", "{attrs}")
    return read_cases(Recipe(command=command, tensors="{shape}:{dtype}", cases=str(tmp_path / name)))


def test_jsonl_gives_the_values_of_the_workbenchs_converter(tmp_path):
    attributes = [
        {"name": "dims", "type": "attr", "value": [0, 1]},
        {"name": "keep", "type": "attr", "value": True},
        {"name": "eps", "type": "attr", "value": 1e-5},
    ]
    named = {"case_id": "wide", "inputs": [attributes[0], TENSOR, TENSOR | {"shape": [1]}, *attributes[1:]]}
    cases = cases_of(tmp_path, f"\ufeff{LINE}\r\n\r\n{json.dumps(named)}\r\n{LINE}", "cases.jsonl")
    assert [case.id for case in cases] == ["c01", "wide", "c04"]
    assert cases[1].recipe.command == ("./app", "8448x4096", "dims=0x1,keep=true,eps=1e-05")
    assert cases[1].recipe.tensors == "8448x4096:bf16"


@pytest.mark.parametrize("shape", ["[8448,4096]", "(8448, 4096)", "[ 8448, 4096, ]"])
def test_a_listed_shape_reaches_the_application_as_written_and_the_floor_as_a_shape(tmp_path, shape):
    (case,) = cases_of(tmp_path, f'case_id,shape,dtype\na,"{shape}",fp16\n')
    assert (case.recipe.command[1], case.recipe.tensors, case.shape) == (shape, "8448x4096:fp16", "8448x4096")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("id,shape,dtype\na,8,fp16\n", "it has no column case_id to name each case, only id, shape, dtype$"),
        ("My cases\nid;shape\na;8\n", "it has no column case_id to name each case, only id, shape$"),
        ("case_id,shape,dtype,attrs\na,[8,16],fp16\n", "line 2, column shape: .* double quotes"),
        ("case_id,shape,dtype\na,[8,16],fp16\n", "line 2"),
        (f'{LINE}\n{{"inputs": [', "line 2 is no case"),
        ('{"inputs": [{"type": "attr"}]}', "line 1 is no case: its inputs need a tensor"),
        (json.dumps({"inputs": [TENSOR, {"value": 1}]}), "a value and no name"),
        ("\n", "no cases"),
    ],
)
def test_the_cause_is_named(tmp_path, text, reason):
    with pytest.raises(InputError, match=reason):
        cases_of(tmp_path, text)
