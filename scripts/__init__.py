"""Tools for working on aspectstream. None of them is part of the installed package."""
