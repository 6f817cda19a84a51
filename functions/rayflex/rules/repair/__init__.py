"""Workers that are preempted, stopped or broken."""
