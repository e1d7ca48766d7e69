"""The task records that PyPTO writes before they become a swimlane."""
