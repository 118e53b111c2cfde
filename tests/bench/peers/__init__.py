"""What mdpd is measured against."""
