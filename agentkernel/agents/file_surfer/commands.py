"""What FileSurfer's model may ask for."""

from typing import Annotated

from agentkernel.agents.commands import Command, Integer, Text, up_to


class Open(Command):
    help = "read a file"
    path: Text
    page: Integer = 1


class Find(Command):
    help = "go to a word or two in a file"
    text: Annotated[str, up_to(80)]
    path: Text = ""


class Search(Command):
    help = "look for a word or two in all files"
    text: Annotated[str, up_to(80)]


class LoadTable(Command):
    help = "load a CSV or spreadsheet as a DataFrame, for the Coder to calculate with"
    path: Text
    name: Annotated[str, up_to(40)] = ""
    sheet: Annotated[str, up_to(40)] = ""


class List(Command):
    help = "show what a folder holds"
    path: Text = "."


class Page(Command):
    help = "turn to a page of the open file"
    page: Integer = 0


class FindNext(Command):
    help = "go to the next page with the last words found"


ALWAYS = (Open, Find, Search, LoadTable, List)
"""The others are offered only while a file of several pages is open."""
