"""The episodes of R2R, REVERIE, CVDN and GSA-R2R, and instruction templates."""
