"""Git without the git program, so that no hook or setting of an agent's can run anything here."""
