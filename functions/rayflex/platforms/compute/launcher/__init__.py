"""Ray's launcher file, turned into an enrolment."""
