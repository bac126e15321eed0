"""What the daemon publishes: MQTT, metrics, the status page and evidence."""
