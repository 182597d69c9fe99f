# type: ignore
"""The members that the games still set on copies of an adapter. This file goes once they use the declared ones."""

from . import _adapter, _estimators, _function

_adapter.Function = _function.Function
for _name in ("description", "precision", "columns", "device", "is_plain_function", "failures", "notices"):
    setattr(_adapter.Adapter, _name, property(lambda self, name=_name: getattr(self.info, name), lambda *_: None))
_adapter.Adapter.result = property(lambda self: self.reader.wanted, lambda self, _: setattr(self, "gives_scores", True))
_adapter.Adapter.pack = None
for _kind in (_adapter.Adapter, _estimators.Estimator):
    _kind.call_for = lambda self, batch, own=_kind.call_for: self.pack(batch) if self.pack else own(self, batch)
_function.Function.takes_float32 = lambda self, own=_function.Function.takes_float32: not self.pack and own(self)
