"""What the report says. Not named `report`, which is the public function."""
