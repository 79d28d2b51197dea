"""Remedies for the user of a shipped policy, who has --set and cannot change its table block."""

SENTENCES = {
    "remedy.set.fill_in": "Fill them in, or leave those rows out with --where.",
    "remedy.set.name_values": (
        "Correct them, or name the value that means yes with --set {prefix}positive=VALUE. For a score,"
        " give a cut-off with --derive."
    ),
    "remedy.view.fill_in": "Fill them in, or leave those rows out with `where` in a view.",
    "remedy.view.name_values": (
        "Correct them, or name the value that means yes with --set {prefix}positive=VALUE. For a score,"
        " derive the decision in a view."
    ),
    "remedy.set.sort_values": (
        "Correct them, or say what each value means with --set {prefix}positive_values=A,B,"
        " --set {prefix}negative=C,D and --set {prefix}exclude=E. Labels have one yes,"
        " --set {prefix}positive_label=VALUE, and one no."
    ),
    "remedy.set.blank_decisions": (
        "Fill them in, or use --set {prefix}exclude_blank=true if a blank is no decision."
    ),
    "remedy.set.declare_values": "Correct them, or add them to the setting that lists the column's values.",
    "remedy.set.totals": "Remove those rows. If they are people, give their group another name.",
    "remedy.set.decimal_mark": "Say which with --set {prefix}decimal_mark=. or --set {prefix}decimal_mark=,",
    "remedy.set.encoding": "Save it as UTF-8, or give its encoding, such as --set {prefix}encoding=cp1250.",
    "remedy.set.separator": (
        "If another character stands between its cells, give it, as in --set {prefix}separator=:"
    ),
    "remedy.set.sheet": "Choose one with --set {prefix}sheet=NAME.",
}
