"""The training objective and its terms. Sections cited are those of https://aclanthology.org/2026.semeval-1.274/"""
