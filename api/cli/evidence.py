import typer

commands = typer.Typer()
audit_commands = typer.Typer()
