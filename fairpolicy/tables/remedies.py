"""Remedies that speak of a table block. `fairpolicy metrics` has options instead, and rewords each."""

FILL_IN = "Fill them in, or declare the column `optional`."
NAME_VALUES = (
    'Correct them, or name the two values: `binary("approve", "deny")` in a policy of your own, and'
    " --set positive=VALUE (positive_label for labels) with a shipped one. A score needs a cut-off."
)
ONE_OTHER_VALUE = "Name the value that means yes, and leave one for a no. `one_of` can declare more."
NEVER_OCCURS = ", which no row has"
DECLARE_VALUES = "Correct them, declare their values, or declare the column `optional`."
DECLARE_TOTALS = "Remove those rows. If they are people, declare the column's values with `one_of`."


def _stating(setting: str, value: str) -> str:
    return f'`{setting} "{value}"` in the table, or --set {setting}={value} with a shipped policy'


STATE_DECIMAL_MARK = f"State the decimal mark, such as {_stating('decimal_mark', ',')}."
STATE_ENCODING = f"Save it as UTF-8, or state its encoding, such as {_stating('encoding', 'cp1250')}."
STATE_SEPARATOR = f"If another character stands between its cells, state it: {_stating('separator', ':')}."
STATE_SHEET = f"State one with {_stating('sheet', 'NAME')}."
