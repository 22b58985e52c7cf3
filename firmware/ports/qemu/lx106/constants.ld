/* None: the ESP8266 reads its flash only in aligned words, so ordinary constants take RAM. */
