"""What is said of views, keys of several columns, and segments."""

SENTENCES = {
    "view.filtered": "{before:count row} before, and {after:,} after",
    "view.undecided": (
        "the condition is unknown in {rows:count row}, and no row may leave by accident. Say what a blank"
        " or unreadable cell means, as in `x != null and ...` or `time(x) != null and ...`"
    ),
    "view.grouped": "made from {rows:count row}",
    "view.ungrouped": "{rows:count row} with no {columns:or} are in no row of the view",
    "view.no_group": (
        "{columns:or} cannot be worked out (a cell is unreadable, a lookup finds nothing, or a division is by"
        " zero) in {rows:count row}"
    ),
    "view.by_quotient": "{column} is a quotient, so a view cannot have a row for each value. Use bands of it",
    "view.groups_within": (
        "the groups within each row of a view can only be counted or summed. Make one view by all the"
        " columns, and a second view of that one"
    ),
    "view.rows": "{rows:count row} of {base}",
    "key.sound": "no two rows share it",
    "key.empty": "the key has a blank {columns:or} in {rows:count row}. Give every row a key",
    "key.shared": "{rows:count row} share their {columns:and} with another. Give every row a key of its own",
    "stand_in.not_a_table": "what stands in for {name} is {kind:kind}, and must be a table",
    "stand_in.unknown": "what stands in for {name} is unknown: {reason}",
    "stand_in.ungrouped": (
        "the view {view} leaves out {rows:count row} with no {columns:or}, so no rule would judge them."
        " Derive a column that gives them a name, or leave them out with a `where`"
    ),
    "stand_in.empty": "{source} has no rows to judge. Check its filters.",
    "segment.unset": "{name} differs from one segment to the next, so it has no value here",
    "segment.too_many": "there are more than {most:,} segments. Divide the rows by fewer or coarser columns",
    "segment.no_rule_applied": "no rule applied to one of the segments, so it was not judged",
    "segment.all": "in all the segments together, {note}",
    "segment.left_out": (
        "{rows}, so no segment judges them. Derive a column that gives them a name, or leave them out with a"
        " view's `where`"
    ),
    "segment.scattered": (
        "{groups:and 5} would be large enough to judge, but the segments divide the rows so finely that none"
        " judges them. Use fewer segments, or include the policy once more for all the rows together"
    ),
    "segment.undercounted": (
        "{segments:and 5} would be large enough to judge, but each record was counted as one row when the"
        " segments were suppressed. Declare the column of counts as the `repeat` behind {table}"
    ),
    "baseline.of_whole": (
        "{name} is of all the rows together, so it cannot guard a segment. Record it again, by segment"
    ),
    "baseline.no_segment": "{name} holds nothing for this segment. Record it again",
    "baseline.no_whole": (
        "{name} was recorded by segment or for other includes. Evaluate in that way, or record it again"
    ),
    "baseline.gone": (
        "{name} holds segments that are now missing or too small: {segments:and 5}. "
        "Restore their rows, or record it again"
    ),
    "baseline.some_gone": (
        "{name} holds {segments:count segment} that this run lacks. Restore the rows, or record it again"
    ),
    "baseline.unread": "the file also holds {other}, which was not supplied. Give it as that input too",
    "baseline.no_include": "the file also holds {other}, which this policy does not read. Record it again",
    "segment.none": "its include has no segments, so nothing was judged",
    "segment.unknown": "the segments of its include are unknown: {reason}",
}
