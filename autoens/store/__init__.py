"""The model archive, and the journal that lets a killed run go on."""
