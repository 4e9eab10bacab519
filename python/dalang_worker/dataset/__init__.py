"""The steps of which the operators of `dalang.Dataset` are made."""
