"""The view model: the names, fact sheets and timeline that the text report, the page and the inspector all show."""
