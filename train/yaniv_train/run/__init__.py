"""What every trainer shares: settings, folder, clock, monitor and optimiser."""
