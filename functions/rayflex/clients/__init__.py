"""The services that both platforms use."""
