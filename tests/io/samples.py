"""One small file in each layout, and representations of comparisons for assertions."""

PAIRS = """better_main,better_size,worse_main,worse_size,label,weight
meat,2.5,fish,2.5,true,1
fish,1.5,fish,2.5,false,2.5
None,1.5,meat,1.5,true,1200
"""
WIDE = """person,choice,price_A,price_B,seat_A,seat_B
ann,A,1200.5,1400.25,aisle,window
ann,B,99.9,80.5,window,None
bob,A,15.75,2300.5,aisle,aisle
"""
LONG = """person,task,alt,age,brand,size,chosen
ann,1,1,old,acme,1.5,0
ann,1,2,old,best,2.5,1
ann,1,3,old,NA,2.5,0
bob,1,1,young,acme,2.5,1
bob,1,2,young,best,1.5,0
"""
RANKS = """person,drink,rank
ann,tea,1
ann,coffee,2
ann,juice,2
bob,tea,2
bob,coffee,1
"""
ITEMS = """id,name,body,litres
1,Alpha,van,2.5
2,Beta,saloon,1.5
3,Gamma,van,1.5
"""
ID_PAIRS = """User ID,Item1 ID,Item2 ID,Is Control
7,1,2,0
7,2,1,1
8,3,1,0
"""
PREFLIB = """# TITLE: Morning
# NUMBER VOTERS: 5
# ALTERNATIVE NAME 1: tea
# ALTERNATIVE NAME 2: coffee
# ALTERNATIVE NAME 3: juice
3: 1,{2,3}
2: 2,1
"""
DAT = """#Number_of_attributes 3
1 1 0,1 0 0
0 1 0,1 1 0
"""
NET = """# A comment
context day: work, rest
values wine: red, white, "rosé, dry"
main: meat > fish
wine: red > white  if main = meat, day = rest
price: lower is better
"""
XML = """<PREFERENCE-SPECIFICATION>
<PREFERENCE-VARIABLE><VARIABLE-NAME>main</VARIABLE-NAME>
<DOMAIN-VALUE>meat</DOMAIN-VALUE><DOMAIN-VALUE>fish</DOMAIN-VALUE></PREFERENCE-VARIABLE>
<PREFERENCE-VARIABLE><VARIABLE-NAME>wine</VARIABLE-NAME>
<DOMAIN-VALUE>red</DOMAIN-VALUE><DOMAIN-VALUE>white</DOMAIN-VALUE><DOMAIN-VALUE>none</DOMAIN-VALUE>
</PREFERENCE-VARIABLE>
<PREFERENCE-STATEMENT><STATEMENT-ID>1</STATEMENT-ID><PREFERENCE-VARIABLE>wine</PREFERENCE-VARIABLE>
<PREFERENCE>white:none</PREFERENCE></PREFERENCE-STATEMENT>
<PREFERENCE-STATEMENT><PREFERENCE-VARIABLE>wine</PREFERENCE-VARIABLE><CONDITION>main=meat</CONDITION>
<PREFERENCE>red:white</PREFERENCE></PREFERENCE-STATEMENT>
</PREFERENCE-SPECIFICATION>
"""


def format_comparisons(data):
    """Return a string such as "meat red > fish red" for each comparison."""
    pairs = map(data.pair, range(len(data)))
    return [" > ".join(" ".join(map(str, outcome.values())) for outcome in pair) for pair in pairs]


def extract_content(data):
    """Return everything that the comparisons state, in a form that ignores the order of attributes and values."""
    document = data.to_dict()
    for index, entry in enumerate(document["comparisons"]):
        entry["better"], entry["worse"] = data.pair(index)
    return document["comparisons"], document.get("opt_outs"), data.attributes.context, data.attributes.numeric
