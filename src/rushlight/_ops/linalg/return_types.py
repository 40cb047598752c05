"""The named tuples of `older_forms`, apart from it because each has the name of its function."""

from ..return_types import NamedResults


class qr(NamedResults):
    _fields = ("Q", "R")


class slogdet(NamedResults):
    _fields = ("sign", "logabsdet")


class svd(NamedResults):
    _fields = ("U", "S", "V")
