"""The window, its pages, menus and dialogs."""
