"""What the tests of runs look at in a report."""


def totals(report):
    return [
        (one.kernel_count, round(one.kernel_time_s, 7), round(one.busy_s, 7), round(one.span_s, 7))
        for one in report.timelines
    ]


def notes(report):
    return {note.id: note.message for note in report.notes}
