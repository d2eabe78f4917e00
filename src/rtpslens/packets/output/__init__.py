"""The forms in which frames are printed: columns, hex dumps and the detail tree."""
