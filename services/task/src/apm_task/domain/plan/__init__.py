"""What a plan is made of, and its limits. The other folders build on this one."""
