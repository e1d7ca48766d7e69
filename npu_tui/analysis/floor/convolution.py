"""The operations of a convolution, and of both its gradients."""

from npu_tui.analysis.floor.work import CubeWork
from npu_tui.model.capture import Kernel
from npu_tui.model.tensors import HF32, SizedTensor, sized_tensors


def convolution_work(kernel: Kernel) -> CubeWork | None:
    """Each element of the filter, padded channels included, meets each position of the smaller image."""
    inputs = [each for each in sized_tensors(kernel.tensors, "input") if len(each.shape) > 2]
    outputs = sized_tensors(kernel.tensors, "output")
    if len(inputs) != 2 or len(outputs) != 1 or len(outputs[0].shape) <= 2:
        return None
    images = [*inputs, *outputs]
    weights = images.pop(_filter_index((kernel.operator or "").lower(), images))
    if images[0].shape[0] != images[1].shape[0]:
        return None
    # The frameworks allow HF32 in convolutions by default.
    dtype = HF32 if inputs[0].dtype.short == "fp32" else inputs[0].dtype
    return CubeWork((2, weights.elements, min(map(_positions, images))), dtype)


def _filter_index(name: str, tensors: list[SizedTensor]) -> int:
    for index, tensor in enumerate(tensors):
        if tensor.format.startswith("FRACTAL_Z"):
            return index
    if "backpropfilter" in name:
        return 2
    return 0 if "backpropinput" in name else 1


def _positions(image: SizedTensor) -> int:
    """The batch, times all sides but the channels."""
    shape = image.shape
    if image.format.endswith("C1HWC0") and len(shape) > 4:
        channels = shape[-4] * shape[-1]
    elif image.format.endswith("HWC"):
        channels = shape[-1]
    else:
        channels = shape[1]
    return image.elements // channels
