"""Remedies that speak of a table block. `metrics` and `init` have options instead, shipped policies --set."""

from fairpolicy.core.columns import TableSpec
from fairpolicy.core.message import Message

FILL_IN = Message("remedy.fill_in_or_optional")
NAME_VALUES = Message("remedy.name_values")
ONE_OTHER_VALUE = Message("remedy.one_other_value")
DECLARE_VALUES = Message("remedy.declare_values")
LIST_DECISIONS = Message("remedy.sort_values")
BLANK_DECISIONS = Message("remedy.blank_decisions")
DECLARE_TOTALS = Message("remedy.declare_totals")


def _stating(setting: str, value: str) -> str:
    return f'`{setting} "{value}"` in the table, or --set {setting}={value} with a shipped policy'


STATE_DECIMAL_MARK = f"State the decimal mark, such as {_stating('decimal_mark', ',')}."
STATE_ENCODING = f"Save it as UTF-8, or state its encoding, such as {_stating('encoding', 'cp1250')}."
STATE_SEPARATOR = f"If another character stands between its cells, state it: {_stating('separator', ':')}."
STATE_SHEET = f"State one with {_stating('sheet', 'NAME')}."

SORT_VALUES = "Give --negative for each value that means no, and --exclude for each that is no decision."
_AS_OPTIONS = {
    FILL_IN: "Fill them in, or remove those rows.",
    DECLARE_VALUES: SORT_VALUES,
    LIST_DECISIONS: SORT_VALUES,
    BLANK_DECISIONS: "Fill them in, or add --exclude-blank if a blank is no decision.",
    DECLARE_TOTALS: "Remove those rows.",
    STATE_DECIMAL_MARK: "Add --decimal-mark . or --decimal-mark , to say which.",
    STATE_ENCODING: "Save it as UTF-8, or give its encoding, such as --encoding cp1250.",
    STATE_SEPARATOR: "If another character stands between its cells, give it with --separator.",
    STATE_SHEET: "Choose one with --sheet.",
}
_AS_SETTINGS = {
    FILL_IN: "remedy.set.fill_in",
    NAME_VALUES: "remedy.set.name_values",
    ONE_OTHER_VALUE: "remedy.set.sort_values",
    LIST_DECISIONS: "remedy.set.sort_values",
    BLANK_DECISIONS: "remedy.set.blank_decisions",
    DECLARE_VALUES: "remedy.set.declare_values",
    DECLARE_TOTALS: "remedy.set.totals",
    STATE_DECIMAL_MARK: "remedy.set.decimal_mark",
    STATE_ENCODING: "remedy.set.encoding",
    STATE_SEPARATOR: "remedy.set.separator",
    STATE_SHEET: "remedy.set.sheet",
}
_IN_A_VIEW: dict[str, str] = {FILL_IN: "remedy.view.fill_in", NAME_VALUES: "remedy.view.name_values"}


def for_user(remedy: str, spec: TableSpec) -> str:
    """The form of a remedy that whoever declared this table can apply."""
    if spec.command == "eval":
        codes = _AS_SETTINGS if spec.takes_options else _AS_SETTINGS | _IN_A_VIEW
        return Message(codes[remedy], prefix=spec.prefix) if remedy in codes else remedy
    return _AS_OPTIONS.get(remedy, remedy) if spec.command else remedy
