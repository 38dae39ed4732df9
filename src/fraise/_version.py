__version__ = "0.2.0"

# The level of the Fraise protocol that this server speaks. The published client checks it.
PROTOCOL_VERSION = "0.3.4"
