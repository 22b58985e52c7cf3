"""What stations call things. Supporting another maker or language is a matter of adding words here."""

# The meaning of each word that may appear in a column's name. Words may be run together: `outTemp`, `tempf`.
WORDS = {
    "temp": "temperature temp tmp temperatur température temperatura temperatuur lämpötila atmp bulb bulbo",
    "hum": "humidity hum humi humid rhum relh hmdy feuchte feuchtigkeit humidité humedad umidità umidade "
    "vochtigheid fuktighet kosteus",
    "pressure": "pressure press pres prs barometer barometric baro barom bar druck pression presión "
    "pressione pressão druk tryck trykk qfe",
    "reduced": "mslp slp qnh qff alti altimeter pmer",
    "dew": "dew dewp dewpt dwp dwpt taupunkt rosée rocío rugiada orvalho dauwpunt",
    "wind": "wind winds wnd vent viento vento vind",
    "speed": "speed spd velocity vel geschwindigkeit vitesse velocidad velocità velocidade snelheid "
    "hastighet",
    "direction": "direction dir bearing vane richtung dirección direzione direção richting riktning",
    "rain": "rain rainfall regen pluie lluvia pioggia chuva regn",
    "precipitation": "precipitation precip prcp prec prectotcorr niederschlag niederschlags précipitation "
    "précipitations precipitación precipitazione precipitazioni precipitação neerslag",
    "angle": "deg degree degrees",
    "rate": "rate intensity intensität intensité intensidad",
    "hourly": "hourly stunde horaire",
    "daily": "daily day today midnight tag tages täglich jour diaria",
    "counter": "counter cumulative cum yearly year annual season jahr",
    "resetting": "monthly month weekly week event storm",
    "outdoor": "outdoor outdoors outside out external exterior ext außen aussen extérieur extérieure "
    "esterna buiten",
    "absolute": "absolute abs absolut absoluter absolue absoluta",
    "local": "station stn",
    "surface": "surface",
    "relative": "relative rel relativ relativer relativa relatieve sea msl",
    "indoor": "indoor indoors inside in int internal interior innen intérieur intérieure interna binnen "
    "room bedroom kitchen bathroom living office basement attic garage",
    # Not the weather in the open air.
    "elsewhere": "soil ground grass water sst leaf road ice snow pool fridge freezer logger log panel board "
    "cpu chip case box enclosure battery batt console rtc boden erdboden wasser sol eau suelo agua "
    "bodem skin sur globe module cell mcu soc gpu core die pcb onboard cabinet housing heater bat 3231",
    # Derived from a channel, or about it.
    "other": "max min maximum minimum máxima mínima hi high low lo peak gust gusts böe böen rafale rafales "
    "racha run chill windchill feel feels apparent app heat index wet pot potential virtual sd std stdev "
    "stddev dev sigma flag flags quality qc status code type unit units address id probability chance "
    "duration dauer trend tendency change delta diff vapor vapour deficit specific precipitable wave "
    "swell solar sun rad radiation gefühlte ressentie raw adc count samp forecast rolling component",
    "air": "air ambient amb luft lucht aire aria ar",
    "plain": "atmospheric atm avg ave average mean mittel moyenne "
    "media smp wvc wvt value sensor current latest point pt level dry amount sum total tot höhe "
    "hoehe menge accumulation accumulated accum local prevailing at of the de du del la punto "
    "atmosphérique atmosférica weather so far since "
    "do seco true",
}

# Abbreviations that count only in a name with no unknown word.
SYMBOLS = {
    "temperature": "t ta tt tl",
    "humidity": "rh hr rf",
    "pressure": "p pp ps bp pa",
    "wind_speed": "ws wv wspd ff",
    "wind_direction": "wd wdir drct dd",
    "rain_rate": "rr rws",
    "dew_point": "td dp dpt",
}
# Abbreviations that mean this channel only beside one of its units.
SYMBOLS_WITH_UNIT = {"humidity": "h u", "wind_speed": "f v", "wind_direction": "d", "rain_rate": "p r rh"}
# Whole names that are codes, spelled out.
CODES = {
    "sknt": "wind speed kn",
    "sped": "wind speed mph",
    "p01i": "hourly rain in",
    "p01m": "hourly rain mm",
    "tttu": "temperature",
    "rftu": "humidity",
    "ptemp": "panel temperature",
    "ptempc": "panel temperature",
    "ptempcavg": "panel temperature",
}

# Each unit's size and zero in the channel's own unit, and its spellings with the punctuation left out.
_Units = dict[str, tuple[float, float, str]]
_TEMPERATURE: _Units = {
    "°C": (1, 0, "c degc degreec degreesc oc celsius celcius"),
    "°F": (5 / 9, 32, "f degf degreef degreesf fahrenheit"),
    "K": (1, 273.15, "k degk kelvin"),
}
_RAIN: _Units = {
    "mm": (1, 0, "mm millimeters millimetres lm2 lm kgm2"),
    "cm": (10, 0, "cm"),
    "in": (25.4, 0, "in inch inches"),
}
UNITS: dict[str, _Units] = {
    "temperature": _TEMPERATURE,
    "dew_point": _TEMPERATURE,
    "humidity": {"%": (1, 0, "percent percentrh pct procenten"), "fraction": (100, 0, "fraction")},
    "pressure": {
        "hPa": (1, 0, "hpa mbar mb millibar millibars hectopascal hectopascals"),
        "kPa": (10, 0, "kpa"),
        "Pa": (0.01, 0, "pa pascal pascals"),
        "inHg": (33.86389, 0, "inhg in inches"),
        "mmHg": (1.333224, 0, "mmhg torr"),
        "psi": (68.94757, 0, "psi"),
    },
    "wind_speed": {
        "m/s": (1, 0, "ms ms1 mps msec meterssecond meterspersecond metrespersecond"),
        "km/h": (1 / 3.6, 0, "kmh kmh1 kph kmph kmhr"),
        "mph": (0.44704, 0, "mph mih mileshour milesperhour"),
        "kn": (1852 / 3600, 0, "kn kt kts knot knots"),
        "ft/s": (0.3048, 0, "fts fps"),
    },
    "wind_direction": {
        "°": (1, 0, "deg degt degree degrees grad graden grados compass"),
        "rad": (57.29577951308232, 0, "rad radian radians"),
        "10°": (10, 0, "10deg 10sdeg"),
        "16-point": (22.5, 0, "16point"),
        "8-point": (45, 0, "8point"),
    },
    "rain_rate": {
        **_RAIN,
        **{
            f"{name}/h": (size, 0, " ".join(name + per for per in ("h", "h1", "hr", "hour", "perhour")))
            for name, (size, _, _) in _RAIN.items()
        },
        **{f"{name}-counter": (size, 0, f"{name}counter") for name, (size, _, _) in _RAIN.items()},
    },
    "rain_daily": _RAIN,
}
# Columns of exports that leave out their units and often use km/h, mph or cm.
OTHER_UNIT_LAYOUTS = "windrun hispeed thwindex usunits wpgt coco precipprob"

MISSING_TEXT = "na n/a nan -nan null none nil m mm x missing unavailable unknown err error inf -inf infinity \
-infinity ovf calm calma vrb var variable \\n"
# A negative code is always missing; a positive one only where it cannot be a reading.
MISSING_NUMBERS = (
    *(-99, -99.9, -99.99, -999, -999.9, -999.99, -6999, -7999, -9999, -9999.9, -99999, -32767, -32768),
    *(99, 99.9, 99.99, 990, 999, 999.9, 6999, 7999, 9999, 9999.9, 32767, 65535, 99999, 999999),
)
TRACE_OF_RAIN = "t tr trace"
COMPASS_POINTS = "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw"
# West comes first, as its words contain those for east.
COMPASS_WORDS = {
    "w": "west ouest oeste ovest",
    "e": "east este est oost ost",
    "n": "north norte noord nord nor",
    "s": "south süd sud sur sul zuid z",
}

TIME_WORDS = "time timestamp date datetime dt ts t epoch unix unixtime utc gmt local when valid created at \
last changed updated observed datum zeit zeitstempel mess uhrzeit fecha hora heure data ora tijd idx \
yyyymmdd yyyymmddhh yyyymmddhhmm lst"
TIME_PARTS = {
    "year": "year yyyy yy yr jahr année año anno jaar",
    "month": "month mo mon mm monat mois mes mese maand",
    "day": "day dd dy tag jour día giorno dag",
    "day of year": "doy dayofyear julianday jday",
    "hour": "hour hh hr hhmm hrmn time stunde heure hora ora uur uhrzeit zeit",
    "minute": "minute min mn mi mm minuto minuut",
    "second": "second sec ss sekunde",
}
MONTHS = (
    "january januar janvier enero gennaio januari",
    "february februar février febrero febbraio februari",
    "march märz mrz mars marzo maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio mei",
    "june juni juin junio giugno",
    "july juli juillet julio luglio",
    "august août agosto augustus",
    "september septembre septiembre settembre",
    "october oktober octobre octubre ottobre",
    "november novembre noviembre",
    "december dezember décembre diciembre dicembre",
)
# Hours east of Greenwich. Abbreviations with several common meanings, such as IST and CST, are left out.
ZONE_HOURS = {
    **{"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "bst": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2},
    **{"eet": 2, "eest": 3, "est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7},
    **{"jst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13},
}

STATION_NAMES = "station stationid stationsid stationname stationcode stn stid site siteid sitename node \
nodeid device deviceid devicename sensorid location locationid city name climateid wbanno numposte \
estación stazione"
# A log in the long form has one column that names the quantity and one that holds its value.
LONG_FORM_NAMES = "entityid entity variable parameter sensor measurement metric field element quantity name"
LONG_FORM_VALUES = "state value reading wert valeur valor"
LONG_FORM_UNITS = "unit units unitofmeasurement"
