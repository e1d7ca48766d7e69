from npu_tui.ui.widgets.dialogs import LABEL_HINT, Confirm, Dialog, Picker, Prompt, Reader

__all__ = ["LABEL_HINT", "Confirm", "Dialog", "Picker", "Prompt", "Reader"]
