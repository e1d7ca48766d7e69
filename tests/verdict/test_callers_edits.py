"""A library's caller is not told what the capture shows to be done, or to be useless."""

import pytest
from msgspec.structs import replace

from tests.verdict.kernels import shaped, verdict_of


def library_matmul(rows, depth, task_us):
    tensors = f"{rows}x{depth}:fp16,{depth}x{depth}:fp16->{rows}x{depth}:fp16"
    return shaped("cube", tensors, "MatMul", task_us, MTE2=90, CUBE=20)


def levers(subject, **facts):
    return [edit.lever for edit in verdict_of(subject, library=1, **facts).edits]


@pytest.mark.parametrize(("weight_format", "is_advised"), [("ND", True), ("FRACTAL_NZ", False)])
def test_a_weight_in_nz_is_not_to_be_converted(weight_format, is_advised):
    subject = library_matmul(512, 2048, 300)
    left, weight, result = subject.tensors
    subject.tensors = (left, replace(weight, format=weight_format), result)
    assert ("change-layout" in levers(subject)) == is_advised


def test_fusing_is_not_advised_where_weights_stream():
    advised = levers(replace(library_matmul(8, 16384, 900), cold_weights=True))
    assert advised[0] == "quantise-weights" and "fuse-operators" not in advised
