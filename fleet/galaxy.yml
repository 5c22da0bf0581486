--- # noqa: galaxy[no-repository]
# It is installed from a checkout, and is not on Galaxy.
namespace: strongroom
name: fleet
version: 0.3.0
readme: README.md
authors:
  - Strongroom
description: Install, update, back up and roll back Strongroom apps on many machines.
license:
  - Apache-2.0
tags:
  - tools
  - linux
