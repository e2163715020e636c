"""The folder that ships: manifest, integrity and atomic writing."""
