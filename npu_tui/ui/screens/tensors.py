"""Asks for what a floor needs and the capture lacks: a kernel's tensors, or attention's context length."""

from collections.abc import Callable

from npu_tui.model.errors import UsageError
from npu_tui.model.language import tr
from npu_tui.model.tensors import EXAMPLE_SPEC, parse_tensors, tensors_spec
from npu_tui.service.runs import saved_runs
from npu_tui.service.runs.tensors import needs_context, parse_context
from npu_tui.ui.screens.explorer import ExplorerScreen
from npu_tui.ui.widgets.dialogs import Prompt

_EXAMPLE_MATMUL = "MatMul 64x32:fp16,32x16:fp16->64x16:fp16"


def ask_tensors(explorer: ExplorerScreen, reopen: Callable[..., None]) -> None:
    app, session = explorer.app, explorer.session
    capture, kernel = explorer.subject.capture, explorer.subject.kernel
    if kernel is None:
        app.say(tr("There is no kernel to give tensors to."))
        return

    is_paged = needs_context(kernel)
    takes_context = is_paged or any(map(needs_context, capture.kernels))

    def ask(text: str, hint: str) -> None:
        app.push_screen(Prompt(tr("Context length") if is_paged else tr("Tensors"), text, hint), typed)

    def typed(text: str | None) -> None:
        if not text or not text.strip():
            return
        spec, op = _split(text)
        try:
            if takes_context and ":" not in text:
                reopen(context=parse_context(text))
                return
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

    if is_paged:
        ask(str(kernel.context_tokens or ""), tr("The mean number of tokens in a sequence, such as 2000."))
        return
    hint = tr(
        "Inputs, then outputs:\n  {example}\nFor a matmul, write its type first:\n  {matmul}",
        example=EXAMPLE_SPEC,
        matmul=_EXAMPLE_MATMUL,
    )
    if takes_context:
        hint += "\n" + tr("A number alone is the mean context length of paged attention.")
    ask(f"{kernel.operator or ''} {tensors_spec(kernel.tensors)}".lstrip(), hint)


def _split(text: str) -> tuple[str, str | None]:
    """The tensors, and the operator type that may stand before them."""
    first, _, rest = text.strip().partition(" ")
    return (rest, first) if rest and first[0].isalpha() else (text, None)
