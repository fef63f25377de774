"""The terms of use of Matterport3D's data, and of any weights trained on it."""

MATTERPORT_TERMS = "https://kaldir.vc.in.tum.de/matterport/MP_TOS.pdf"
