"""Run other programs, and talk to them."""
