"""What each release offered, and the proof that this build still does.

A release is a directory in releases/, with a file for each category and a fact on each line. The
category's function gives the facts that hold now. `./dev freeze` writes those down, and the tests
fail on any line that is no longer among them. inputs/ has what the next release is tried with.
"""
