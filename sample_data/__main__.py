"""`python -m sample_data [FOLDER]` writes the sample captures."""

from pathlib import Path

import click

from sample_data.samples import write_samples


@click.command()
@click.argument(
    "folder", type=click.Path(file_okay=False, path_type=Path), default=Path(__file__).with_name("captures")
)
def command(folder: Path) -> None:
    """Write the synthetic sample captures into FOLDER (by default, over those in the project)."""
    write_samples(folder)
    click.echo(f"Wrote the samples to {folder}")


if __name__ == "__main__":
    command()
