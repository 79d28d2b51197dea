"""Where the grammar and the shipped policies are, in a wheel or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_CHECKOUT = _PACKAGE.parent
_BASE = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _CHECKOUT

GRAMMAR = _BASE / "grammar"
POLICIES = _BASE / "policies"
