"""The computer that Passbench runs on."""
