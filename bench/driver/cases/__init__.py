"""The cases. A baseline that several need is cached, so it is measured once in a run."""
