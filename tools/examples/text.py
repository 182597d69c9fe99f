"""Words as features, on DistilBERT: text.py [SENTENCE...]"""

import sys

from transformers import pipeline

import incompat

classifier = pipeline("text-classification", "distilbert/distilbert-base-uncased-finetuned-sst-2-english")
report = incompat.report(classifier, sys.argv[1:] or "The plot is thin, but she is unforgettable", out="text-report")
print(report)
