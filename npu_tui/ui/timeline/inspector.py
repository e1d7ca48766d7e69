from npu_tui.ui.views.inspector import Scoped

__all__ = ["Scoped"]
