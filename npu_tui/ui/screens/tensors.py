"""Asks for the tensors of a kernel whose capture has none, so that it gets a floor."""

from collections.abc import Callable

from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.tensors import EXAMPLE_SPEC, parse_tensors, tensors_spec
from npu_tui.service.runs import saved_runs
from npu_tui.ui.screens.dialogs import Prompt
from npu_tui.ui.screens.explorer import ExplorerScreen

_EXAMPLE_MATMUL = "MatMul 64x32:fp16,32x16:fp16->64x16:fp16"


def ask_tensors(explorer: ExplorerScreen, reopen: Callable[..., None]) -> None:
    app, session = explorer.app, explorer.session
    capture, kernel = explorer.subject.capture, explorer.subject.kernel
    if kernel is None:
        app.say(tr("There is no kernel to give tensors to."))
        return

    def ask(text: str, hint: str) -> None:
        app.push_screen(Prompt(tr("Tensors"), text, hint), typed)

    def typed(text: str | None) -> None:
        if not text or not text.strip():
            return
        spec, op = _split(text)
        try:
            parse_tensors(spec)
        except UsageError as error:
            ask(text, str(error))
            return
        chosen = {**session.request.typed_tensors, (capture.path, kernel.label): (spec, op)}
        saved, has_one_name = session.saved, len({each.name for _, each in session.kernels}) == 1
        if saved and has_one_name:
            app.threads.start(
                explorer,
                "tensors",
                lambda worker: saved_runs.set_tensors(saved, spec, op),
                lambda _: reopen(typed_tensors=chosen),
            )
        else:
            reopen(typed_tensors=chosen)

    hint = tr(
        "Inputs, then outputs:\n  {example}\nFor a matmul, write its type first:\n  {matmul}",
        example=EXAMPLE_SPEC,
        matmul=_EXAMPLE_MATMUL,
    )
    ask(f"{kernel.operator or ''} {tensors_spec(kernel.tensors)}".lstrip(), hint)


def _split(text: str) -> tuple[str, str | None]:
    """The tensors, and the operator type that may stand before them."""
    first, _, rest = text.strip().partition(" ")
    return (rest, first) if rest and first[0].isalpha() else (text, None)
