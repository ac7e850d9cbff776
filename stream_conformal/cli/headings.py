"""Lists a command's options under headings in its ``--help``."""

import click

HEADINGS = {
    "Options": "",
    "Columns of a log, or fields of an event": "y-pred y id time label-time target-time group "
    "context y-scale y-low y-high",
    "Reading the input": "encoding decimal dates time-unit stamp pass-through",
    "Intervals": "alpha alphas method window score side y-min y-max",
    "Classifiers (with --score lac, aps or raps)": "classes class-conditional class-alphas "
    "allow-empty max-error probabilities",
    "Watching for drift": "monitor arl tolerance on-alarm",
    "Alerts and bad events": "alert-webhook alert-topic bad-file bad-topic",
    "Limits": "max-pending max-age max-groups expire-idle",
    "Kafka": "brokers from-topic to-topic until-end kafka kafka-config schema-registry",
    "General": "seed config log-format help",
}
"""The flags under each heading, in order. Any other goes under the first."""


class WithHeadings(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records = {
            max(option.opts, key=len).lstrip("-"): record
            for option in self.get_params(ctx)
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx))
        }
        sections = {
            heading: [records.pop(flag) for flag in flags.split() if flag in records]
            for heading, flags in HEADINGS.items()
        }
        for heading, listed in (sections | {"Options": [*records.values()]}).items():
            if listed:
                with formatter.section(heading):
                    formatter.write_dl(listed, col_max=24)
