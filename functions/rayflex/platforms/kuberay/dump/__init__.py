"""The RayClusters in saved `kubectl` output."""
